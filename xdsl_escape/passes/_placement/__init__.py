"""What the stack, reuse and zone passes share. They place the objects that have to exist."""
