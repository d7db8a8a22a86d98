"""How often the verdict is wrong, on changes whose right verdict is known."""
