"""The review app: a local web server to search a lake, judge its moments and train on the judgements."""
