class Method: pass
