"""The main job: plan, extract, score, gate and publish."""
