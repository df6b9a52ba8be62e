"""The `tests` notices for an edit of one test file, in each language and its usual frameworks."""

# ruff: noqa: E501 - each row of a table stays on one line

import random
import re

import pytest

import jitrisk
from jitrisk.checks import suites
from jitrisk.checks import tests as tests_check
from jitrisk.checks.records import ChangedText, CheckContext
from jitrisk.checks.tautologies import is_tautology
from jitrisk.diff.file_diffs import FileDiff
from jitrisk.diff.reader import FileChange
from jitrisk.reporters.notices import format_notices

# Each sample has one test, with `@1` and `@2` on the lines of its two assertions.
TEMPLATES = {
    "test_a.py": ("def test_total():\n    cart = build()\n    @1\n    @2\n", "assert cart.total == 3", "assert cart.tax == 1"),
    "tests.py": ("class CartTest(TestCase):\n    def test_total(self):\n        @1\n        @2\n", "self.assertEqual(cart.total, 3)", "self.assertIn('tax', cart)"),
    "a.test.ts": ("describe(Cart.name, () => {\n  it('adds', async () => {\n    @1\n    @2\n  })\n})\n", "expect(total).toBe(3)", "expect(tax).not.toBeNull()"),
    "a.test.js": ("test('adds', (t) => {\n  @1\n  @2\n})\n", "assert.equal(total, 3)", "tax.should.equal(1)"),
    "a_test.go": ("package a\nfunc TestTotal(t *testing.T) {\n\t@1\n\t@2\n}\n", "assert.Equal(t, 3, total)", 'if tax != 1 { t.Errorf("tax") }'),
    "a.rs": ("#[test]\nfn total() {\n    @1;\n    @2;\n}\n", "assert_eq!(total, 3)", "assert!(tax > 0)"),
    "ATest.java": ("class ATest {\n  @Test\n  void total() {\n    @1;\n    @2;\n  }\n}\n", "assertEquals(3, total)", "assertThat(tax).isEqualTo(1)"),
    "ATest.groovy": ("class ATest {\n  @Test\n  void total() {\n    @1;\n    @2;\n  }\n}\n", "assertEquals(3, total)", "assertNull(tax)"),
    "ATests.cs": ("class ATests {\n  [Fact]\n  public void Total() {\n    @1;\n    @2;\n  }\n}\n", "Assert.Equal(3, total)", "tax.Should().Be(1)"),
    "a_spec.rb": ("RSpec.describe Cart do\n  it 'adds' do\n    @1\n    @2\n  end\nend\n", "expect(total).to eq(3)", "expect { pay }.to raise_error"),
    "a_test.rb": ("class ATest < Minitest::Test\n  def test_total\n    @1\n    @2\n  end\nend\n", "assert_equal 3, total", "refute cart.empty?"),
    "ATest.php": ("<?php\nclass ATest {\n  /** @test */\n  public function total() {\n    @1;\n    @2;\n  }\n}\n", "$this->assertSame(3, $total)", "self::assertNull($tax)"),
    "PestTest.php": ("<?php\nit('adds', function () {\n  @1;\n  @2;\n});\n", "expect($total)->toBe(3)", "expect($tax)->not->toBeNull()"),
    "a_test.cc": ("TEST(Cart, Total) {\n  @1;\n  @2;\n}\n", "EXPECT_EQ(total, 3)", "ASSERT_TRUE(tax)"),
    "catch_test.cpp": ('TEST_CASE("adds") {\n  @1;\n  @2;\n}\n', "REQUIRE(total == 3)", "CHECK_FALSE(tax)"),
    "a_test.c": ("START_TEST(total) {\n  @1;\n  @2;\n}\n", "ck_assert_int_eq(total, 3)", "ck_assert(tax)"),
    "ATest.kt": ("class ATest {\n  @Test\n  fun `adds up`() {\n    @1\n    @2\n  }\n}\n", "assertEquals(3, total)", "assertThat(tax).isEqualTo(1)"),
    "ASpec.kt": ('class ASpec : FunSpec({\n  test("adds") {\n    @1\n    @2\n  }\n})\n', "total shouldBe 3", "tax.shouldBeNull()"),
    "BSpec.kt": ('class BSpec : StringSpec({\n  "adds" {\n    @1\n    @2\n  }\n})\n', "total shouldBe 3", "tax shouldNotBe null"),
    "ATests.swift": ("class ATests: XCTestCase {\n  func testTotal() throws {\n    @1\n    @2\n  }\n}\n", "XCTAssertEqual(total, 3)", "XCTAssertNil(tax)"),
    "BTests.swift": ("struct BTests {\n  @Test\n  func total() {\n    @1\n    @2\n  }\n}\n", "#expect(total == 3)", "#expect(tax > 0)"),
    "ATests.m": ("@implementation ATests\n- (void)testTotal {\n  @1;\n  @2;\n}\n@end\n", "XCTAssertEqual(total, 3)", "XCTAssertNil(tax)"),
    "ASpec.scala": ('class ASpec extends AnyFunSuite {\n  test("adds") {\n    @1\n    @2\n  }\n}\n', "assert(total == 3)", "tax shouldBe 1"),
    "a_test.exs": ('defmodule ATest do\n  test "adds" do\n    @1\n    @2\n  end\nend\n', "assert total == 3", "refute tax"),
    "a_spec.lua": ('it("adds", function()\n  @1\n  @2\nend)\n', "assert.are.equal(3, total)", "assert.is_nil(tax)"),
    "a.zig": ('test "adds" {\n    try @1;\n    try @2;\n}\n', "expectEqual(3, total)", "testing.expect(tax > 0)"),
}  # fmt: skip
SAMPLES = {
    path: template.replace("@1", first).replace("@2", second)
    for path, (template, first, second) in TEMPLATES.items()
} | {"t0001.sh": "test_expect_success 'adds' '\n\ttrue\n'\n"}
GROUP_SKIP = "skips a group of tests"
GROUP_FOCUS = "focuses on a group of tests, so others do not run"
FOCUS = "focuses on the test adds, so others do not run"
REMOVAL = "the change removes 1 more test than it adds"

# Each case has a sample, a text in it, its replacement, and the expected message or None.
MARKER_CASES = [
    ("a.test.ts", "describe(", "describe.skip(", GROUP_SKIP),
    ("a.test.ts", "describe(", "xdescribe(", GROUP_SKIP),
    ("a.test.ts", "describe(", "fdescribe(", GROUP_FOCUS),
    ("a.test.ts", "describe(", "test.describe.serial.only(", GROUP_FOCUS),
    ("a.test.ts", "describe(", "describe.skip.each([1, 2])(", GROUP_SKIP),
    ("a.test.ts", "Cart.name,", "Cart.name, { skip: true },", GROUP_SKIP),
    ("a.test.ts", "it('adds'", "it.skip(title", "skips the test title"),
    ("a.test.ts", "it(", "it.concurrent.skip(", "skips the test adds"),
    ("a.test.ts", "it(", "it.skipIf(isWindows)(", "skips the test adds on a condition"),
    ("a.test.ts", "it(", "it.only.each([1])(", FOCUS),
    ("a.test.ts", "it(", "fit(", FOCUS),
    ("a.test.ts", "it(", "it.each`\n a\n ${1}\n`(", None),
    ("a.test.js", "'adds',", "'adds', { timeout: 5, only: true },", FOCUS),
    ("a.test.js", "'adds',", "'adds', { skip: 'flaky' },", "skips the test adds"),
    ("a.test.js", "'adds',", "'adds', { skip: isCI },", "skips the test adds on a condition"),
    ("a.test.js", "'adds',", "'adds', { skip: false },", None),
    ("a.test.js", "=> {\n", "=> {\n  t.skip('flaky')\n", "skips the test adds"),
    ("a.test.js", "=> {\n", "=> {\n  test.fixme(true, 'flaky')\n", "skips the test adds"),
    ("a.test.js", "=> {\n", "=> {\n  test.skip(isMobile, 'no menu')\n", "skips the test adds on a condition"),
    ("a.test.js", "=> {\n", "=> {\n  if (isCI) t.skip()\n", None),
    ("a.test.js", "=> {\n", "=> {\n  isCI && t.skip()\n", None),
    ("a.test.js", "=> {\n", "=> {\n  query.skip(5)\n  find({ skip: true })\n  fit(model, data)\n", None),
    ("a.test.js", "=> {\n", "=> {\n  run(`\nit.only('a', () => {})\n`)\n", None),
    ("a.test.js", "})\n", "})\ntest('b', () => {\n  test.skip(a === 'b', 'c')\n})\n", None),
    ("test_a.py", "def ", "@pytest.mark.slow\n@pytest.mark.skip(\n    reason='a'\n)\ndef ", "skips the test test_total"),
    ("test_a.py", "def ", "pytestmark = [pytest.mark.skip]\ndef ", GROUP_SKIP),
    ("test_a.py", "def ", "pytest.skip('a', allow_module_level=True)\ndef ", GROUP_SKIP),
    ("test_a.py", "def ", "def require_gpu():\n    pytest.skip()\ndef ", None),
    ("test_a.py", "def test", "def _test", REMOVAL),
    ("tests.py", "class ", "@unittest.skip('a')\nclass ", GROUP_SKIP),
    ("tests.py", "(self):\n", "(self):\n        raise SkipTest('a')\n", "skips the test test_total"),
    ("a_test.go", "T) {\n", 'T) {\n\tt.Skip("a")\n', "skips the test TestTotal"),
    ("a_test.go", "T) {\n", "T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n", None),
    ("a_test.go", "package", "//go:build ignore\n\npackage", GROUP_SKIP),
    ("a.rs", "#[test]", '#[ignore = "slow"]\n// Slow\n#[test]', "skips the test total"),
    ("a.rs", "#[test]\n", "", REMOVAL),
    ("ATest.java", "@Test", "@Test(enabled = false)", "skips the test total"),
    ("ATest.java", "@Test", "@Test @DisabledOnOs(MAC)", "skips the test total on a condition"),
    ("ATest.java", "class", "@Disabled\nclass", GROUP_SKIP),
    ("ATest.groovy", "@Test", "@Ignore @Test", "skips the test total"),
    ("ATests.cs", "[Fact]", '[Fact(Skip = "a")]', "skips the test Total"),
    ("a_spec.rb", "Cart do", "Cart, :focus do", GROUP_FOCUS),
    ("a_spec.rb", "Cart do", "Cart, type: :model, skip: 'a' do", GROUP_SKIP),
    ("a_spec.rb", "RSpec.describe", "RSpec.xdescribe", GROUP_SKIP),
    ("a_spec.rb", "RSpec.describe", "RSpec.fdescribe", GROUP_FOCUS),
    ("a_spec.rb", "it '", "xit '", "skips the test adds"),
    ("a_spec.rb", "'adds' do\n", "'adds' do\n    skip\n", "skips the test adds"),
    ("a_spec.rb", "'adds' do\n", "'adds' do\n    skip 'a' unless redis?\n", None),
    ("a_test.rb", "test_total\n", "test_total\n    skip 'a'\n", "skips the test test_total"),
    ("ATest.php", "total() {\n", "total() {\n    $this->markTestSkipped();\n", "skips the test total"),
    ("PestTest.php", "});", "})->skip();", "skips the test adds"),
    ("a_test.cc", "Total", "DISABLED_Total", 'skips the test "Cart, DISABLED_Total"'),
    ("a_test.cc", "{\n", '{\n  GTEST_SKIP() << "a";\n', 'skips the test "Cart, Total"'),
    ("ATest.kt", "@Test", "@Ignore @Test", 'skips the test "adds up"'),
    ("ASpec.kt", "test(", "xtest(", "skips the test adds"),
    ("ASpec.kt", '"adds")', '"adds").config(enabled = false)', "skips the test adds"),
    ("BSpec.kt", '"adds"', '"adds".config(enabled = false)', "skips the test adds"),
    ("BSpec.kt", '"adds"', '"!adds"', "skips the test !adds"),
    ("BSpec.kt", '"adds"', '"f:adds"', FOCUS.replace("adds", "f:adds")),
    ("ATests.swift", "throws {\n", 'throws {\n    throw XCTSkip("a")\n', "skips the test testTotal"),
    ("BTests.swift", "@Test", '@Test("Adds", .disabled())', "skips the test total"),
    ("BTests.swift", "@Test", "@Test(.enabled(if: isCI))", "skips the test total on a condition"),
    ("BTests.swift", "struct", "@Suite(.disabled()) struct", GROUP_SKIP),
    ("ASpec.scala", "test(", "ignore(", "skips the test adds"),
    ("a_test.exs", "  test", "  @tag :skip\n  test", "skips the test adds"),
    ("a_spec.lua", "it(", "pending(", "skips the test adds"),
    ("a.zig", "{\n", "{\n    return error.SkipZigTest;\n", "skips the test adds"),
]  # fmt: skip

TAX = "assert cart.tax == 1"
BOTH = f"assert cart.total == 3\n    {TAX}"
ASSERTION_CASES = [
    ("test_a.py", TAX, "assert True", "an assertion can no longer fail: `assert True`"),
    ("test_a.py", TAX, f"{TAX} or True", f"an assertion can no longer fail: `{TAX} or True`"),
    ("test_a.py", TAX, f"# {TAX}", f"disables the assertion `{TAX}`"),
    ("test_a.py", TAX, f'"""\n    {TAX}\n    """', f"disables the assertion `{TAX}`"),
    ("test_a.py", TAX, f"return\n    {TAX}", f"disables the assertion `{TAX}`"),
    ("test_a.py", TAX, f"if False:\n        {TAX}", f"disables the assertion `{TAX}`"),
    ("test_a.py", TAX, f"try:\n        {TAX}\n    except AssertionError:\n        pass", f"disables the assertion `{TAX}`"),
    ("test_a.py", TAX, "print(cart.tax)", f"removes the assertion `{TAX}`"),
    ("test_a.py", TAX, "time.sleep(2)", f"removes the assertion `{TAX}`"),
    ("test_a.py", TAX, "self.helpers.inspect(cart)", None),
    ("test_a.py", TAX, "cart.tax == 1", f"removes the assertion `{TAX}`"),
    ("test_a.py", BOTH, "assert cart.total == 4", f"removes the assertion `{TAX}`"),
    ("test_a.py", f"total():\n    cart = build()\n    {BOTH}", "sum():\n    cart = build()\n    assert cart.total == 3", f"removes the assertion `{TAX}`"),
    ("test_a.py", TAX, "assert cart.tax == 2", None),
    ("test_a.py", TAX, "assert (\n        cart.tax == 1\n    )", None),
    ("test_a.py", TAX, f"{TAX}\n    assert cart == cart", None),
    ("test_a.py", f"    {TAX}", f"def test_tax():\n    {TAX}", None),
    ("test_a.py", TAX, "check_tax(cart)", None),
    ("test_a.py", BOTH, "assert (cart.total, cart.tax) == (3, 1)", None),
    ("test_a.py", BOTH, "for name, value in CASES:\n        assert getattr(cart, name) == value", None),
    ("test_a.py", SAMPLES["test_a.py"], "@pytest.mark.parametrize('name', ['total', 'tax'])\ndef test_total(name):\n    assert cart[name] == EXPECTED[name]\n", None),
    ("a.test.js", "tax.should.equal(1)", "/* tax.should.equal(1) */", "disables the assertion `tax.should.equal(1)`"),
    ("a.test.ts", "expect(total).toBe(3)", "expect(total).toBe(total)", "an assertion can no longer fail: `expect(total).toBe(total)`"),
    ("a.test.ts", "expect(total).toBe(3)\n    expect(tax).not.toBeNull()", "expect(cart).toMatchObject({ total: 3, tax: 1 })", None),
    ("a_test.go", "t.Errorf", "t.Logf", 'removes the assertion `if tax != 1 { t.Errorf("tax") }`'),
    ("a_test.go", 'if tax != 1 { t.Errorf("tax") }', "require.Equal(t, 1, tax)", None),
    ("a.test.ts", "expect(total).toBe(3)", "await expect\n      .poll(() => total)\n      .toBe(3)", None),
    ("a.test.ts", "it(", "it\n    .concurrent(", None),
    ("a.rs", "assert!(tax > 0)", "assert!(true)", "an assertion can no longer fail: `assert!(true)`"),
    ("a.rs", "#[test]", "fn pay() {\n    assert!(open);\n}\n#[test]", None),
]  # fmt: skip


def list_notices(path, old_text, new_text):
    file = FileChange(path, path, "a", "b", FileDiff(), None)
    return tests_check.find_notices([ChangedText(file, old_text, new_text)], CheckContext(None, "head", None))


def list_messages(path, old_text, new_text):
    return [format_notices(notice) for notice in list_notices(path, old_text, new_text)]


def list_repository_messages(repo, files_before, files_after, subject="Change"):
    repo.commit("Start", files_before)
    repo.commit(subject, files_after)
    notices = jitrisk.rank(repo.path).notices
    return [f"{notice.path}:{notice.line} {format_notices(notice)}" for notice in notices]


@pytest.mark.parametrize(("path", "original", "replacement", "expected"), MARKER_CASES + ASSERTION_CASES)
def test_edit_gives_the_expected_notice(path, original, replacement, expected):
    assert original in SAMPLES[path]
    new_text = SAMPLES[path].replace(original, replacement, 1)
    assert list_messages(path, SAMPLES[path], new_text) == ([expected] if expected else [])


@pytest.mark.parametrize("path", SAMPLES)
def test_deleted_file_loses_its_test(path):
    assert list_messages(path, SAMPLES[path], "") == [REMOVAL]


@pytest.mark.parametrize("path", TEMPLATES)
def test_removed_assertion_is_quoted_at_its_line(path):
    lines = SAMPLES[path].split("\n")
    for assertion in TEMPLATES[path][1:]:
        [index] = [index for index, line in enumerate(lines) if assertion in line]
        new_text = "\n".join(lines[:index] + lines[index + 1 :])
        [notice] = list_notices(path, SAMPLES[path], new_text)
        assert format_notices(notice).replace("`try ", "`") == f"removes the assertion `{assertion}`"
        assert notice.line in (index, index + 1)


@pytest.mark.parametrize(
    "assertion",
    [
        *("assert 1", "assert True, 'a'", "assert (a, 'b')", "assert a.b == a.b", "assert len(a) >= 0"),
        *("assert a > 1 || true", "self.assertEqual(f(a), f(a))", "self.assertTrue(a or True)", "assertFalse(false)"),
        *("expect(true).toBe(true)", "expect(true).toBeTruthy()", "expect(a).to eq(a)", "expect(true).to be true"),
        *("assert.ok(true)", "assert_equal a, a", "require.True(t, true)", "c.Assert(a, qt.Equals, a)"),
        *("assert_eq!(1, 1)", "assertThat(a).isEqualTo(a)", "Assert.True(true)", "$this->assertTrue(true)"),
        *("EXPECT_EQ(a, a)", "#expect(true)", "a shouldBe a", "if a != a { t.Fail() }", "self.assertIsNone(None)"),
    ],
)  # fmt: skip
def test_assertion_that_cannot_fail_is_a_tautology(assertion):
    assert is_tautology(assertion)


@pytest.mark.parametrize(
    "assertion",
    [
        *("assert a is True", "assert (a, b) == (1, 2)", "assert a, True", "assert a or b", "assert a == 'or True'"),
        *("assert (a or True) and b", "assertEquals(true, a)", "assertEqual(1, a)", "assertNotEqual(a, a)"),
        *("expect(a).toBe(true)", "expect(a).not.toBe(a)", "expect(1).toBeLessThan(a)", "assertThat(1, is(a))"),
        *("assert_nil a", "assert False", "assert.ok(false)", "assert", "expect()", "assert (a) == (b, c)"),
    ],
)  # fmt: skip
def test_assertion_that_can_fail_is_no_tautology(assertion):
    assert not is_tautology(assertion)


def test_one_of_two_equal_assertions_is_reported_although_production_code_changes(repo):
    header = "class CsrfTest(TestCase):\n    def test_rejected(self):\n"
    case = '        response = send("{}")\n        self.assertEqual(403, response.status)\n'
    assert list_repository_messages(
        repo,
        {
            "csrf.py": 'SAFE = ("GET",)\n',
            "tests/tests.py": header + case.format("PUT") + case.format("DELETE"),
        },
        {"csrf.py": 'SAFE = ("GET", "DELETE")\n', "tests/tests.py": header + case.format("PUT")},
    ) == ["tests/tests.py:4 removes the assertion `self.assertEqual(403, response.status)`"]


def test_assertion_that_goes_with_its_production_code_is_not_lost(repo):
    assert not list_repository_messages(
        repo,
        {"cart.py": "total = 3\ntax = 1\n", "tests/test_a.py": SAMPLES["test_a.py"]},
        {"cart.py": "total = 3\n", "tests/test_a.py": SAMPLES["test_a.py"].replace(TAX, "")},
    )


def test_assertion_that_moves_to_another_file_is_not_lost(repo):
    assert not list_repository_messages(
        repo,
        {"tests/test_a.py": SAMPLES["test_a.py"], "tests/test_b.py": "def test_tax():\n    pay()\n"},
        {
            "tests/test_a.py": SAMPLES["test_a.py"].replace(TAX, ""),
            "tests/test_b.py": f"def test_tax():\n    pay()\n    {TAX}\n",
        },
    )


def test_test_that_goes_with_its_production_code_is_not_lost(repo):
    assert not list_repository_messages(
        repo,
        {"cart.py": "def build():\n    pass\n", "tests/test_a.py": SAMPLES["test_a.py"]},
        {"cart.py": "", "tests/test_a.py": None},
    )


@pytest.mark.parametrize(
    ("subject", "is_lost"),
    [('Revert "Round the total"', False), ("cart: reverted #12", False), ("Do not revert the total", True)],
)
def test_test_that_a_revert_removes_is_not_lost(repo, subject, is_lost):
    messages = list_repository_messages(
        repo,
        {"cart.py": "digits = 2\n", "tests/test_a.py": SAMPLES["test_a.py"]},
        {"cart.py": "digits = 3\n", "tests/test_a.py": None},
        subject,
    )
    assert messages == [f"tests/test_a.py:1 {REMOVAL}"] * is_lost


@pytest.mark.parametrize(
    ("member", "line_count", "is_lost"), [("tax", 12, False), ("tax", 3, True), ("weight", 12, True)]
)
def test_assertion_goes_with_a_deleted_feature_that_it_names(repo, member, line_count, is_lost):
    kept_code = "print(order.tax, order.weight)\n"
    feature = "".join(f"order.{member} += {index}\n" for index in range(line_count))
    messages = list_repository_messages(
        repo,
        {"order.py": kept_code + feature, "tests/test_a.py": SAMPLES["test_a.py"]},
        {"order.py": kept_code, "tests/test_a.py": SAMPLES["test_a.py"].replace(TAX, "")},
    )
    assert messages == [f"tests/test_a.py:3 removes the assertion `{TAX}`"] * is_lost


def test_assertion_that_goes_with_its_message_is_not_lost(repo):
    source = SAMPLES["test_a.py"]
    assert not list_repository_messages(
        repo,
        {"cart.py": "log('an empty cart', empty)\n", "tests/test_a.py": source + "    assert 'empty cart' in out\n"},
        {"cart.py": "log(cart, empty)\n", "tests/test_a.py": source},
    )  # fmt: skip


def test_deleted_inline_test_is_not_deleted_production_code(repo):
    function = "fn add() {}\n"
    module = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds_up() {\n        assert!(add());\n    }\n}\n"
    messages = list_repository_messages(repo, {"src/a.rs": function + module}, {"src/a.rs": function})
    assert messages == [f"src/a.rs:1 {REMOVAL}"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("it.skip('adds',", []),
        ("it.runIf(isCI)('adds', { skip: true },", []),
        ("it.skipIf(isCI)('adds',", [REMOVAL]),
    ],
)
def test_deleted_test_that_never_ran_is_not_lost(header, expected):
    assert list_messages("a.test.ts", SAMPLES["a.test.ts"].replace("it('adds',", header), "") == expected


@pytest.mark.parametrize(("new_count", "is_lost"), [(5, False), (2, True)])
def test_suite_that_is_converted_may_have_slightly_fewer_tests(repo, new_count, is_lost):
    old_text = "".join(f"def test_old_{index}():\n    assert view.old_{index}\n" for index in range(6))
    new_text = "".join(
        f"it('new {index}', () => {{ expect(page).toBe({index}) }})\n" for index in range(new_count)
    )
    messages = list_repository_messages(
        repo, {"tests/test_a.py": old_text}, {"tests/test_a.py": None, "tests/a.test.js": new_text}
    )
    assert messages == ["tests/test_a.py:1 the change removes 4 more tests than it adds"] * is_lost


@pytest.mark.parametrize(
    ("other_branch", "is_lost"), [("    else:\n        assert cart.rate\n", False), ("", True)]
)
def test_assertion_of_a_dropped_alternative_is_not_lost(other_branch, is_lost):
    source = SAMPLES["test_a.py"]
    old_text = f"{source}    if VERSION < 3:\n        assert legacy\n{other_branch}"
    new_text = source + "    assert cart.rate\n" * bool(other_branch)
    assert (
        list_messages("test_a.py", old_text, new_text) == ["removes the assertion `assert legacy`"] * is_lost
    )


def test_assertion_that_was_written_twice_in_a_row_is_not_lost():
    source = SAMPLES["ATest.java"]
    statement = "    assertEquals(3, total);\n"
    assert list_messages("ATest.java", source.replace(statement, statement * 2), source) == []


@pytest.mark.parametrize(
    ("path", "old_code", "new_code"),
    [
        ("ATest.kt", "try { pay(); fail<Any>() } catch (e: Denied) {}", "assertFailsWith<Denied> {\n      pay()\n    }"),
        ("ATest.kt", "assertEquals(Old(1), Old(1))\n    assertNull(Old(2))", "assertEquals(New(1), New(1))\n    assertNull(New(2))"),
        ("test_a.py", "with pytest.warns(None):\n        pay()", "pay()"),
    ],
)  # fmt: skip
def test_edit_that_checks_as_much_as_before_gives_no_notice(path, old_code, new_code):
    template, first, _ = TEMPLATES[path]
    old_text, new_text = (template.replace("@1", first).replace("@2", code) for code in (old_code, new_code))
    assert list_messages(path, old_text, new_text) == []


def test_assertion_that_is_reworded_in_a_new_test_is_not_lost():
    old_text = SAMPLES["test_a.py"] + "    assert not served, 'invalid request reached primary routes'\n"
    new_test = "def test_host():\n    assert not served, 'rejected request reached primary routes'\n"
    assert list_messages("test_a.py", old_text, SAMPLES["test_a.py"] + new_test) == []


@pytest.mark.parametrize(
    ("original", "replacement", "expected"),
    [
        ("describe(", "describe.runIf(isServe && !isBundled)(", []),
        ("it('adds',", "it('adds', { isBundled, skip },", []),
        ("describe(", "describe.runIf(isServe)(", ["skips the test adds on a condition"]),
    ],
)
def test_conditional_skip_is_new_only_if_its_condition_is(original, replacement, expected):
    source = SAMPLES["a.test.ts"]
    new_text = source.replace("it(", "it.skipIf(isBundled)(")
    assert list_messages("a.test.ts", source.replace(original, replacement), new_text) == expected


def test_examples_that_become_one_assertion_are_not_lost():
    example = "it '{0}' do\n  expect(cart.{0}).to eq {1}\nend\n"
    merged = "it 'adds' do\n  expect(cart).to have_attributes(total: 3, tax: 1)\nend\n"
    assert list_messages("a_spec.rb", example.format("total", 3) + example.format("tax", 1), merged) == []


def test_error_guard_that_goes_with_its_call_is_not_lost():
    setup = "\tfile, err := os.Open(name)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n"
    new_text = SAMPLES["a_test.go"]
    assert list_messages("a_test.go", new_text.replace("\tassert", setup + "\tassert"), new_text) == []


def test_conditional_skip_that_replaces_an_exclusion_gives_no_notice(repo):
    source = SAMPLES["a.test.ts"]
    assert not list_repository_messages(
        repo,
        {"vitest.config.ts": "exclude = ['src/a.test.ts']\n", "src/a.test.ts": source},
        {"vitest.config.ts": "exclude = []\n", "src/a.test.ts": source.replace("it(", "it.skipIf(isCI)(")},
    )


def test_tests_that_are_merged_are_not_lost():
    old_text = SAMPLES["test_a.py"].replace(f"    {TAX}", f"def test_tax():\n    {TAX}")
    assert list_messages("test_a.py", old_text, SAMPLES["test_a.py"]) == []


@pytest.mark.parametrize(
    ("sample", "old_path", "new_path", "is_lost"),
    [
        ("test_a.py", "tests/test_a.py", "tests/test_a.py.disabled", True),
        ("test_a.py", "tests/test_a.py", "tests/_test_a.py", True),
        ("test_a.py", "tests/test_a.py", "tests/unit/a_test.py", False),
        ("a.test.ts", "src/a.test.ts", "src/a.test.ts.bak", True),
        ("a.test.ts", "src/a.test.ts", "src/a.test.skip.ts", True),
        ("a.test.ts", "src/a.test.ts", "src/__tests__/a.ts", False),
        ("a_test.go", "a_test.go", "a_test.go.txt", True),
        ("a_test.go", "a_test.go", "_a_test.go", True),
        ("a_spec.rb", "spec/a_spec.rb", "spec/a_spec_old.rb", True),
    ],
)
def test_renamed_file_loses_its_tests_if_no_runner_collects_it(repo, sample, old_path, new_path, is_lost):
    source = SAMPLES[sample]
    messages = list_repository_messages(repo, {old_path: source}, {old_path: None, new_path: source})
    assert [message.partition(" ")[2] for message in messages] == [REMOVAL] * is_lost


def test_wrapped_assertion_is_quoted_on_one_line():
    old_text = SAMPLES["a_spec.rb"].replace("(total).to", "(total)\n      .to")
    new_text = SAMPLES["a_spec.rb"].replace("expect(total).to eq(3)", "")
    assert list_messages("a_spec.rb", old_text, new_text) == [
        "removes the assertion `expect(total).to eq(3)`"
    ]


def test_quoted_assertion_has_no_password():
    old_text = SAMPLES["test_a.py"].replace(TAX, "assert url == 'https://ann:s3cret@db/a'")
    new_text = SAMPLES["test_a.py"].replace(TAX, "")
    assert list_messages("test_a.py", old_text, new_text) == [
        "removes the assertion `assert url == 'https://db/a'`"
    ]


@pytest.mark.parametrize("path", SAMPLES)
def test_file_that_only_gains_a_test_is_not_parsed(path, monkeypatch):
    monkeypatch.setattr(suites, "parse_source", lambda *_: pytest.fail("the file was parsed"))
    assert list_notices(path, SAMPLES[path], SAMPLES[path] + SAMPLES[path].replace("otal", "ip")) == []


@pytest.mark.parametrize("path", SAMPLES)
def test_corrupted_file_gives_notices_within_its_lines(path):
    rng = random.Random(path)
    for _ in range(20):
        tokens = re.findall(r"(?s)\w+|.", SAMPLES[path])
        for _ in range(3):
            tokens[rng.randrange(len(tokens))] = rng.choice([*tokens, "", "é", "\r", "\f", "skip"])
        corrupted = "".join(tokens)
        for old_text, new_text in ((SAMPLES[path], corrupted), (corrupted, SAMPLES[path])):
            assert all(
                1 <= notice.line <= new_text.count("\n") + 1
                for notice in list_notices(path, old_text, new_text)
            )
