"""Audio summaries: saliency, fusion, selection and boundary correction."""
