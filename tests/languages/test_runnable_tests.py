"""Which files a test runner can run."""

import pytest

from jitrisk.languages.runnable_tests import defines_tests, get_test_language

RUNNABLE_FILES = [
    ("tests/test_url.py", "python", "def test_parse(): ..."),
    ("shop/orders/tests.py", "python", "class OrderTests(TestCase):\n    def test_total(self): ..."),
    ("tests/test_sqlite.py", "python", "class TestSqlite(BackendTests): ..."),
    ("tests/data/test_loader.py", "python", "async def test_load(): ..."),
    ("tests/test_helpers.py", "python", "def test_escape(): ..."),
    ("testing/python/collect.py", "python", "def test_collect(): ..."),
    ("src/cart.test.tsx", "javascript", "it('adds', () => {})"),
    ("src/__tests__/cart.ts", "javascript", "test.each([1])('adds', () => {})"),
    ("test/app.listen.js", "javascript", "describe('listen', function () {})"),
    ("server/admin_test.go", "go", "func TestAdmin(t *testing.T) {}"),
    ("spec/helpers/date_helper_spec.rb", "ruby", "RSpec.describe DateHelper do"),
    ("test/models/user_test.rb", "ruby", 'test "is valid" do'),
    ("tests/parser.rs", "rust", "#[tokio::test]\nasync fn parses() {}"),
    ("core/src/test/java/shop/CartTest.java", "java", "@Test void adds() {}"),
    ("core/src/jvmTest/kotlin/CartTest.kt", "java", "@Test fun adds() {}"),
    ("Shop.Tests/WhenPaying.cs", "csharp", "[Fact] public void Pays() {}"),
    ("tests/Unit/CartTest.php", "php", "public function testAdds() {}"),
    ("Tests/ShopTests/CartTests.swift", "swift", "func testAdds() {}"),
    ("test/cart_test.exs", "elixir", 'test "adds" do'),
    ("src/cart_test.cc", "c", "TEST(Cart, Adds) {}"),
    ("t/t0001-init.sh", "shell", "test_expect_success 'plain' true"),
    ("tests/unit/expire.tcl", "tcl", "    test {EXPIRE} {}"),
]
OTHER_FILES = [
    ("tests/conftest.py", "def test_client(): ..."),
    ("tests/__init__.py", "def test_nothing(): ..."),
    ("tests/helpers.py", "def test_data(): ..."),
    ("tests/factories.py", "class TestUser(Factory): ..."),
    ("tests/orders/models.py", "def test_mode(self): ..."),
    ("tests/test_settings.py", "DEBUG = True"),
    ("tests/fixtures/project/test_broken.py", "def test_fails(): assert 0"),
    ("testing/example_scripts/test_sample.py", "def test_fails(): assert 0"),
    ("docs/examples/test_sample.py", "def test_sample(): ..."),
    ("vendor/pkg/pkg_test.go", "func TestPkg(t *testing.T) {}"),
    ("shop/ab_test.py", "def assign_bucket(): ..."),
    ("tests/cases.json", "{}"),
    ("src/__tests__/__snapshots__/cart.test.ts.snap", "exports[`it(`] = 1"),
    ("src/__mocks__/cart.test.js", "it('adds', () => {})"),
    ("src/__tests__/serve.ts", "export function serve() {}"),
    ("test/support/server.js", "assert(port)"),
    ("server/testdata/broken_test.go", "func TestBroken(t *testing.T) {}"),
    ("server/main_test.go", "func TestMain(m *testing.M) {}"),
    ("spec/spec_helper.rb", "RSpec.configure do |config|"),
    ("test/test_helper.rb", "require 'minitest/autorun'"),
    ("tests/common/mod.rs", "#[test] fn shared() {}"),
    ("core/src/test/java/shop/TestUtils.java", "public class TestUtils { static void reset() {} }"),
    (
        "core/src/test/java/shop/AbstractCartTest.java",
        "public abstract class AbstractCartTest { @Test void a() {} }",
    ),
    ("core/src/test/resources/CartTest.java", "@Test void adds() {}"),
    ("tests/TestCase.php", "abstract class TestCase { function setUp() {} }"),
    ("t/test-lib.sh", "test_expect_success () { :; }"),
]


@pytest.mark.parametrize(("path", "language", "content"), RUNNABLE_FILES)
def test_file_with_tests_is_runnable(path, language, content):
    assert get_test_language(path) == language
    assert defines_tests(path, content.encode())


@pytest.mark.parametrize(("path", "content"), OTHER_FILES)
def test_fixture_helper_or_production_code_is_not_runnable(path, content):
    assert not (get_test_language(path) and defines_tests(path, content.encode()))
