(rescue !exceptions body: (_)? @body) @handler
((rescue exceptions: (_) @_types body: (_)? @body) @handler (#match? @_types "(^|[ ,])(::)?(StandardError|Exception)\\b"))
(rescue_modifier handler: (nil) @handler)
