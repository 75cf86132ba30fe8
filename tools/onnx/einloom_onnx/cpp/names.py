"""Turns text from a model into C++ that can mean nothing else."""

import re
import unicodedata
from collections.abc import Iterable

KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false final
float for friend goto if import inline int long module mutable namespace new noexcept not not_eq nullptr
operator or or_eq override private protected public register reinterpret_cast requires restrict return short
signed sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef
typeid typename typeof typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq
"""
# Identifiers are in lower case, which leaves these of the C library, the compilers and Windows.
MACROS = """
alloca assert assert_perror basename cdecl complex errno far howmany hyper i386 imaginary interface linux
major makedev math_errhandling max min minor mips near noreturn offsetof pascal roundup setjmp sigmask
sigsetjmp small sparc stderr stdin stdout strdupa strndupa sun unix vector pixel sched_priority
"""
# What the header itself says, and the global names that it must not hide or clash with.
OWN = """
el std einloom onnx main model outputs out step steps run prepare file path weights time index select read
write exp log sin cos tan pow abs round floor ceil remainder gamma signal system random clock div erf sqrt
"""
RESERVED = frozenset(f"{KEYWORDS} {MACROS} {OWN}".split())
# Members of the system's structs that are macros, families of macros, and the variables of lambdas.
RESERVED_FORMS = re.compile(
    r"(sa|si|st|sigev|h|d|va|ifr|ifc|s6|pthread|atomic|timer|omp|builtin)_.*|(hto|[bl]e\d\dtoh|timer).*"
    r"|is(aln|alp|asc|bla|cnt|dig|gra|low|pri|pun|spa|sub|upp|xdi).*|to(ascii|lower|upper)(_l)?|[cistuvwx]\d+"
)


def words(text: str) -> str:
    """In lower case and ASCII, with single underscores between the words."""
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", plain).lower()))[:60].strip(
        "_"
    )


def is_free(name: str) -> bool:
    return name not in RESERVED and not RESERVED_FORMS.fullmatch(name)


class Names:
    """The identifiers of one scope."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)

    def new(self, wish: str, fallback: str = "value") -> str:
        base = words(wish) or fallback
        if base[0].isdigit() or not is_free(base):
            base = f"{fallback}_{base}"
        name, count = base, 1
        while name in self.taken or not is_free(name):
            count += 1
            name = f"{base}_{count}" if is_free(f"{base}_{count}") else f"{fallback}_{base}_{count}"
        self.taken.add(name)
        return name


def plain_text(text: str, limit: int = 200) -> str:
    """For a string literal or a line comment: no quote, backslash, star, question mark or line break."""
    return re.sub(r"[^A-Za-z0-9 _.,:;/()+=@#'-]+", "_", " ".join(text[:limit].split()))
