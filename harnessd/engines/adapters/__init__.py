"""One module for each kind of outside engine, with the function `ask`. Only the gateway calls them."""
