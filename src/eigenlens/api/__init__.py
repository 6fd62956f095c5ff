"""What joins the layers for users."""
