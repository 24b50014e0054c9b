"""Where the libraries and symbols that a wheel lacks would come from."""
