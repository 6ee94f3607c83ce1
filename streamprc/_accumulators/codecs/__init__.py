"""What each class counts: how its rows become cells."""
