"""Reading and writing expressions, and the order of strings, against R."""

import random
import string

import pytest

from pylm.errors import FormulaError
from pylm.rlang.collate import r_sorted
from pylm.rlang.deparse import deparse, deparse_lines
from pylm.rlang.parse import parse
from pylm.rlang.syntax import Call, Chain, Member, Parenthesis, Subscript, Unary, children
from tests.rlang.oracle import cases
from tests.support import r, robjects

r_deparse = r("""function(text, cutoff)
    tryCatch(deparse(str2lang(text), cutoff, backtick = TRUE), error = function(e) "refused")""")
r_tree = r("""function(text) {
    tree <- function(e) if (!is.call(e)) deparse(e, backtick = TRUE)
        else paste0("{", paste(c(as.character(e[[1]]),
            vapply(as.list(e)[-1], tree, "")), collapse = " "), "}")
    tryCatch(tree(str2lang(text)), error = function(e) "refused")
}""")

TEXTS = cases(r"""
    1 ; 1.0 ; 1. ; .5 ; 1e3 ; 1e5 ; 100000 ; 123456 ; 1E-4 ; 0.0001 ; 0.00012 ; 1e15 ; 1e-300 ; 1e999 ; 0x1F
    007 ; 0.1234567890123456789 ; 123456789012345678 ; 1234567890123456 ; 2L ; 1e3L ; 100000L ; 0x10L ; 1.5L
    3000000000L ; 1e ; TRUE ; T ; NA ; NA_real_ ; NA_integer_ ; NA_character_ ; NULL ; Inf ; NaN ; -1 ; - 1
    -(1) ; --x ; 2x ; 1.2.3 ; 'a' ; "a'b" ; 'a"b' ; "a\nb\t\\" ; "\x41\101" ; "\u00e9\u{e9}" ; "é"
    "日本" ; "\001" ; "a ; "" ; "\u200b" ; "\u00a0" ; "\d" ; "\0" ; r"(a\b)" ; R'-[a]-' ; "\U1F600"
    "\U{1F600}" ; "\`" ; "\ " ; "\X41" ; `a b` ; `a` ; `1x` ; `_x` ; .x ; x.1 ; x_1 ; `.1` ; `if` ; `TRUE`
    `a\`b` ; `` ; `a\\b` ; ... ; ..1 ; _x ; `a-b`(x) ; `log`(x) ; é ; größe ; 体重 ; рост ; `x²` ; `€`
    `a°` ; µg ; ºC ; `½` ; आयु ; `x₁` ; `น้ำหนัก` ; `संख्या` ; อายุ ; عمر ; `x·y` ; `Ⅳ` ; `١x` ; x١
    a**b ; a^b^c ; -a^b ; a^-b ; a%%b ; a%/%b ; a%in%b ; a%*%b ; a%o%b ; a:b ; a/b ; a*b ; a<b ; a<b<c
    a==!b ; !a ; a&&b ; a|b ; ~a ; a~b ; a~b~c ; a$b ; a$`b c` ; a$"b" ; a$b$c ; a[1] ; a[,1] ; a[1,] ; a[]
    a[[1]] ; a[b[1]] ; a[[b[[1]]]] ; a[x,drop=FALSE] ; f() ; f(a=1) ; f("a"=1) ; f(`a b`=1) ; f(a=) ; f(,a)
    f(a,) ; f(a==1) ; f(x)[1] ; splines::ns(x) ; x|>f(2) ; f(1=2) ; (a) ; ((a)) ; () ; (a ; a) ; a b ; a+
    *a ; f(a b) ; a$1 ; a[[1] ; a # note ; a^-b*c ; a*-b+c ; -a:b ; a+!b&c ; a%in%-b
""")
TEXTS += ["a +\n b", "f(a, # note\n b)", "(a\n + b)", "\n a\t+\u3000b \n", "'a\nb'"]
NAMES = ["a", "x1", "wt", "Sepal.Length", "`a b`", "größe", "体重", "a_rather_long_variable_name", "2", '"s"']
INFIXES = ["+", "+", "+", "-", "*", "*", "/", ":", "^", "%in%", "%%", "<", "==", "&", "|"]


def generated(rng, depth, infixes=INFIXES):
    def inner():
        return generated(rng, depth - 1, infixes)

    form = rng.randrange(10) if depth else -1
    if form in (0, 1):
        arguments = (rng.choice(["", "", "name = "]) + inner() for _ in range(rng.randint(1, 4)))
        return f"{rng.choice(['f', 'poly'])}({', '.join(arguments)})"
    if form in (2, 3, 4):
        return rng.choice(["({})", "({})", "-{}", "!{}", "a[{}]", "d$x[[{}]]"]).format(inner())
    if form < 0:
        return rng.choice(NAMES)
    return inner() + "".join(f" {rng.choice(infixes)} {inner()}" for _ in range(rng.randint(1, 2)))


def tree(expr):
    parts = [tree(child) for child in children(expr)]
    match expr:
        case Chain():
            for operator in expr.operators:
                parts[:2] = [f"{{{operator} {parts[0]} {parts[1]}}}"]
            return parts[0]
        case Member():
            return f"{{$ {parts[0]} {expr.name}}}"
        case Call(function=head) | Unary(operator=head):
            return f"{{{head} {' '.join(parts)}}}"
        case Parenthesis() | Subscript():
            return (
                f"{{{'(' if isinstance(expr, Parenthesis) else '[' * (1 + expr.double)} {' '.join(parts)}}}"
            )
    return deparse(expr)


def read(text, show):
    try:
        return show(parse(text))
    except FormulaError:
        return None


def deparse_differences(texts, cutoff):
    for text in texts:
        got = read(text, lambda expr: deparse_lines(expr, cutoff)) or ["refused"]
        if got != (expected := list(r_deparse(text, cutoff))):
            yield text, got, expected


def test_texts_are_read_and_written_as_in_r():
    assert list(deparse_differences(TEXTS, 500)) == []


def test_generated_expressions_have_r_s_precedence():
    rng = random.Random(1)
    for text in (generated(rng, 3) for _ in range(300)):
        assert (read(text, tree) or "refused") == r_tree(text)[0], text


@pytest.mark.parametrize("cutoff", [20, 60, 70])
def test_generated_calls_break_lines_as_in_r(cutoff):
    rng = random.Random(cutoff)
    texts = [f"lm(formula = y ~ {generated(rng, rng.randint(1, 4))}, data = d)" for _ in range(120)]
    texts += ["y ~ " + " + ".join(rng.choices(NAMES, k=rng.randint(5, 60))) for _ in range(20)]
    assert list(deparse_differences(texts, cutoff)) == []


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("y = x", "~"),
        ("x<-1", "leave a space"),
        ("a // b", "%/%"),
        ("a and b", "&"),
        ("my name", "backticks"),
        ("'open", "never closed"),
        ("g == “a”", "straight quotes"),
        ("if (a) b", "ifelse"),
    ],
)
def test_syntax_errors_give_a_hint_and_a_caret(text, hint):
    with pytest.raises(FormulaError, match=r"\^") as error:
        parse(text)
    assert hint in str(error.value)


ALPHABETS = {
    "letters": "aAbBzZ",
    "ascii": string.printable[:96],
    "ranges": "0123456789 -+<>=_.,()[]$%",
    "latin": "aAáàäåæeEéÉoOøöœsßçcñnłlıiİ -'",
    "scripts": "aZ1яЯёеαΩά中文一あアｱ한글אبก",
    "signs": "a1 –—‘’“”€£¥°±≥≤×µ²½…•\u00a0😀",
}


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_generated_labels_sort_as_in_r(alphabet):
    rng = random.Random(2)
    for _ in range(60):
        labels = {"".join(rng.choices(ALPHABETS[alphabet], k=rng.randint(0, 4))): None for _ in range(12)}
        assert r_sorted(labels) == list(r("sort")(robjects.StrVector(list(labels))))
