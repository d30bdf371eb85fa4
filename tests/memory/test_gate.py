from tests.memory.talk import ask, tell


def test_one_common_word_recalls_nothing_but_a_rare_one_does(memory):
    for answer in (
        "Grey clouds in the west usually mean rain before the evening.",
        "Late frosts mean that the tomatoes should wait indoors until May.",
        "Longer queues at the ferry mean an early start from the harbour hotel.",
        "Plums ripen in August; the orchard's dog, Quillon, likes to steal the windfalls.",
    ):
        tell(memory, "Tell me something", answer)
    assert ask(memory, "What does ^ mean?") == ""
    assert "Plums ripen" in ask(memory, "Who is Quillon?")


def test_a_follow_up_question_is_not_recalled_but_its_answer_is(memory):
    chat = tell(memory, "How long is the Danube?", "About 2,850 km.")
    chat.say("And the Rhine?", "The Rhine is about 1,230 km long.")
    block = ask(memory, "How long did you say the Rhine is?")
    assert "1,230 km" in block
    assert "And the Rhine?" not in block


def test_an_old_answer_goes_only_when_it_is_reached_for_also_in_mid_chat(memory):
    tell(memory, "Photo tips?", "Get creative with reflections, and with the toys of your kids.")
    tell(memory, "How is sourdough kept?", "Feed a sourdough starter twice a day.")
    chat = tell(memory, "Name a colour", "Teal.")
    assert chat.say("Please be a bit more creative") == ""
    assert chat.say("How often is a sourdough starter fed?") == ""
    assert "twice a day" in chat.say("How often did you tell me to feed a sourdough starter?")


def test_a_doubtful_look_back_gets_nothing_that_is_off_its_subject(memory):
    tell(memory, "my old corolla is making a noise")
    tell(memory, "my sister Ines collects vintage radios")
    assert "radios" in ask(memory, "What does Ines collect?")
    assert "corolla" not in ask(memory, "what does Jay Leno collect")


def test_a_text_that_was_pasted_into_several_chats_goes_once_and_crowds_out_nothing(memory):
    for _ in range(12):
        tell(memory, "Context: the Tidewatch buoy reports salinity every ten minutes. Go on.")
    tell(memory, "Context: the Tidewatch buoy is painted orange. Go on.")
    block = ask(memory, "What did I tell you about the Tidewatch buoy?")
    assert (block.count("salinity"), block.count("orange")) == (1, 1)


def test_two_answers_that_differ_by_a_letter_are_no_copies(memory):
    for letter in "BC":
        tell(memory, "Which gate?", f"The Zurich train leaves from gate {letter}.")
    block = ask(memory, "Which gate did you say the Zurich train leaves from?")
    assert "gate B" in block and "gate C" in block


def test_a_diet_goes_along_with_an_allergy_whatever_noise_the_request_has(memory):
    tell(memory, "I am vegan.")
    tell(memory, "I have a severe nut allergy.")
    for table in 4, 17, 2048, 869353067:
        block = ask(memory, f"Suggest a dessert for table {table}")
        assert "vegan" in block and "nut allergy" in block
