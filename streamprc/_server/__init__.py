"""How a monitor is reached: its routes, and the server for them."""
