"""The HTML report and exports for editors."""
