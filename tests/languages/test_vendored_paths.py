"""Test that copied libraries are excluded at any depth, and that a project's own `vendor` module is not."""

import pytest

from jitrisk.languages.path_rules import classify_path

LIBRARY_PATHS = """
    django/contrib/admin/static/admin/js/vendor/jquery/jquery.js shop/static/admin/css/vendor/picker/theme.css
    app/assets/javascripts/vendor/slider.js site/public/vendors/chart/core.js static/admin/vendor/tabs/main.js
    backend/vendor/monolog/monolog/src/Logger.php backend/vendor/autoload.php src/vendor/marked/marked.js
    src/vendor/github.com/pkg/errors/errors.go tool/vendor/six.py tool/vendor/requests/models.py
    src/vendor/sortable-1.15.js src/third_party/zlib/inflate.c lib/vendor/thor/parser.rb deps/lua/src/lvm.c
    internal/warpc/deps/parson/parson.c
"""
PROJECT_PATHS = """
    app/vendor/models.py shop/vendor/payouts/tasks.py shop/vendor/migrations/0001_initial.py shop/vendors/api.py
    shop/vendor/static/vendor/js/orders.js shop/templates/vendor/list.html app/controllers/vendor/orders.rb
    src/vendor/dto/create.ts src/vendor/vendor.service.ts src/vendor/orders/orders.service.ts
    resources/js/pages/vendor/index.js src/main/java/com/shop/vendor/Payout.java lib/vendor/cart/page.dart
    lib/vendor/invoice.rb internal/vendor/store.go src/vendor/ids.c deps/deps.go modules/external/render.go
    app/services/third_party/stripe.rb
"""


@pytest.mark.parametrize("path", LIBRARY_PATHS.split())
def test_library_is_vendored_at_any_depth(path):
    assert classify_path(path) == "vendored"


@pytest.mark.parametrize("path", PROJECT_PATHS.split())
def test_project_module_named_vendor_is_not_excluded(path):
    assert classify_path(path) is None
