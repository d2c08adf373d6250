"""Finding moments in a whole lake by what is shown or said."""
