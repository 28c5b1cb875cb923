"""The method: frame pairs in, tables of rocks out."""
