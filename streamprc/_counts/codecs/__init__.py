"""What each class counts. Nothing but a codec and its evaluation knows one kind from another."""
