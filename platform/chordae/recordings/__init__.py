"""Reading videos and stills, exactly or not at all."""
