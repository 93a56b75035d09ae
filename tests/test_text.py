from matplotlib.figure import Figure

from bayescrowd.text import for_plot, for_terminal, listed


def test_control_codes_are_spelled_out_and_other_text_is_left_alone():
    assert for_terminal("\x1b[2Ja\nb\x9b\u202e\ud800") == r"\x1b[2Ja\nb\x9b\u202e\ud800"
    assert for_terminal("猫 👨\u200d🔧 [bold] C:\\x") == "猫 👨\u200d🔧 [bold] C:\\x"


def test_dollar_signs_start_no_formula():
    figure = Figure()
    for text in (r"$\nonsense$", "$5_$10", r"\$a^$"):
        figure.text(0, 0, for_plot(text))
    figure.draw_without_rendering()
    assert for_plot("$5 to $10") == r"\$5 to \$10"


def test_lists_in_messages_are_short():
    assert listed(["a" * 100, "b", "c"], 2) == f"'{'a' * 57}...', 'b' and more"
