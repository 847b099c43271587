"""The board: pages for people, made from the database and from what GitHub lets the viewer read."""
