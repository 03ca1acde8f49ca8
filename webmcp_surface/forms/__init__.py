"""Tools from views that are built on Django forms or WTForms.

The view is never bypassed: it gets an ordinary form post, and its own form decides. The SDK only
watches which forms the view builds, draws and validates. Nothing imports this package until a view
is declared with a form, or an agent calls an existing view.
"""
