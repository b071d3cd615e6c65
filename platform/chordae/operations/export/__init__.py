"""`export`: a registered model as ONNX, in a folder that scores raw files without torch or chordae."""
