"""The operator's web page. It commands a sorter through the control socket, and only reads the
journal."""
