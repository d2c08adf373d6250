"""The words of a moment, burnt into its pictures and as SRT."""
