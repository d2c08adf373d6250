"""`sizzle forget`: removing all that a lake holds of some videos, and keeping them out of later runs."""
