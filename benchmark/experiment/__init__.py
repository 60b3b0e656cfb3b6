"""`latentbench optimize`: a real experiment on the user's own images."""
