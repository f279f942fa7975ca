"""`lungseg review`: a page that opens from disk, to look through the results of a run."""
