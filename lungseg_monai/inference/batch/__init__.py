"""`lungseg predict`: many films into one result folder."""
