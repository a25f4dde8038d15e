(lang dune 2.9)
(name wick)
(formatting disabled)
