"""One reader for each format of video or still. `recordings/formats.py` lists them."""
