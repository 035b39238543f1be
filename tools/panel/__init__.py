"""The operator's web page. It commands a sorter by its socket, and only reads the journal."""
