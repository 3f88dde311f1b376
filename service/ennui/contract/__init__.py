"""What crosses the wire: the models that the service and its clients share."""
