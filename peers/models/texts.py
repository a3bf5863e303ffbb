"""The inputs of the checks and timings."""

import random

CHAT_PROMPTS = [
    "Why is the sky blue?",
    "Write a Python function that returns the first 10 primes.",
    "Translate into French: the café opens at 9:30, naïvely 😀",
]
RAW_PROMPTS = [
    "Once upon a time",
    # Longer than one batch.
    " ".join(f"Day {day}: we walked {3 * day} miles north." for day in range(1, 25)),
]

# Lookalike characters are the point here.
# ruff: noqa: RUF001
AWKWARD = [
    "",
    " ",
    "  two  spaces   and\ttabs\t\tthen \n\n lines\r\n ",
    "I'm sure they'll've DON'T 'quoted' ''s it’s",
    "3.14159 1,000,000 x2 2x  42\n\n7 ½ ² Ⅷ ٣٤ １２",
    "Café naïve Ångström İstanbul ΟΔΥΣΣΕΥΣ Straße ǅ ﬁ e\u0301\u0323",
    "你好，世界。日本語のテキスト 한국어 ภาษาไทย हिन्दी العربية עברית Привет",
    "😀 👩\u200d👩\u200d👧 🇫🇷 ❤\ufe0f ∑∫√ €£¥ ©™",
    "no\u00a0break\u2003em\u3000wide\u2028line\u0085next\u200bzero\ufeffmark\u00adsoft",
    "\x00\x01\x04\x0b\x0c\x1c\x1f\x7f\ufffd\ue000",
    "<|im_start|>user\nhi<|im_end|>\n <|endoftext|> <|im_start <|im_end|><|im_end|>",
    "[CLS] a[SEP]b [MASK] [mask] [UNK] ##ing",
    "func main() {\n\tx := a[i]*2 // $HOME ^_^ `~|`\n}\n",
    "a" * 100 + " " + "a" * 101 + " " + "=" * 500,
]

WORDS = """
the a of to and in is was for on with by at from it that this we they our river city
engine garden winter market teacher window journey music protein invoice telescope
harbour recipe election battery library mountain contract vaccine orchestra opens
carries measures forgot repaired explains borrowed grows arrives compares quiet
ancient cheap bright unexpectedly slowly northern wooden digital 1984 42
"""


def mixtures(count: int) -> list[str]:
    """Return seeded splices of the awkward texts, which meet in every combination."""
    draw, pool = random.Random(1), "".join(AWKWARD[:-1] + CHAT_PROMPTS)
    return [
        "".join(
            pool[start : start + draw.randint(1, 14)]
            for start in draw.choices(range(len(pool)), k=8)
        )
        for _ in range(count)
    ]


def sentences(count: int) -> list[str]:
    """Return seeded lines of 5 to 30 words."""
    draw = random.Random(2)
    return [
        " ".join(draw.choices(WORDS.split(), k=draw.randint(5, 30))).capitalize() + "."
        for _ in range(count)
    ]
