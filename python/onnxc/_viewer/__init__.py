"""Makes the page of `view`: folds a graph into boxes, has Graphviz place them, and adds the script that shows them."""
