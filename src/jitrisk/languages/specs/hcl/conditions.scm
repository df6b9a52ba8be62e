((block . (identifier) @keyword (body (attribute (identifier) @name (expression) @condition))) @assertion
  (#any-of? @keyword "validation" "precondition" "postcondition")
  (#eq? @name "condition"))
[(tuple) (object)] @collection
