"""Methods that ask which class's model compresses a message better."""
