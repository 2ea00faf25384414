"""Several series together: the vector autoregression, and its error-correction form."""
