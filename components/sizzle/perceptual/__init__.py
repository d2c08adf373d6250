"""The 27 perceptual audio features: Teager energies, roughness and loudness."""
