"""Entity vectors as users get them."""
