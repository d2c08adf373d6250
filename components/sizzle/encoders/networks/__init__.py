"""The pretrained networks in torch, from raw pixels or samples to embeddings, on their published files."""
