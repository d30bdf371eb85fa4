import pytest

from memproxy.language.extraction import as_told, extract


def read(text):
    return {fact.key.removeprefix("user."): fact.value for fact in extract(text)}


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Hi, my name is Ana Lima and I live in Porto.", {"name": "Ana Lima", "home": "Porto"}),
        ("I’m Ana.", {"name": "Ana"}),
        (
            "I am a 25 year old software engineer living in Berlin",
            {"age": "25", "occupation": "software engineer", "home": "Berlin"},
        ),
        ("We just moved to Denver.", {"home": "Denver"}),
        ("I live alone in a small flat in Madrid", {"home": "Madrid"}),
        (
            "Our dog Biscuit is scared of fireworks, what can I do?",
            {"note": "Our dog Biscuit is scared of fireworks"},
        ),
        ("I'm based out of Austin", {"home": "Austin"}),
        ("I've been a nurse for 12 years", {"occupation": "nurse"}),
        ("I joined Riverside Choir", {"note": "I joined Riverside Choir"}),
        ("My birthday's March 3rd", {"birthday": "March 3rd"}),
        ("I switched to a vegan diet", {"diet": "vegan"}),
        ("Peanuts give me hives", {"allergy": "Peanuts"}),
        ("Suggest a dinner, my wife is vegan", {"family_diet": "vegan"}),
        ("My husband is gluten intolerant", {"family_allergy": "gluten"}),
        ("My son is no longer vegetarian", {"past_family_diet": "vegetarian"}),
        ("Allergies: peanuts", {"allergy": "peanuts"}),
        ("Favourite colour: teal", {"favorite_color": "teal"}),
        (
            "About me:\n- Name: Ana\n- Location: Porto\n- Diet: vegan",
            {"name": "Ana", "home": "Porto", "diet": "vegan"},
        ),
        ("Name: John Doe\nAllergies: penicillin", {}),
        ("Allergies: causes and treatment", {}),
        ("We have two kids.", {"note": "We have two kids"}),
        ("As a vegan, what snacks are good for hiking?", {"diet": "vegan"}),
        ("As a nurse, how do I cope with nights?", {"occupation": "nurse"}),
        ("Note that I'm colour blind", {"health": "colour blind"}),
        ("My favourite tea used to be Assam, but now it's sencha", {"favorite_tea": "sencha"}),
        ("My body does not tolerate milk", {"allergy": "milk"}),
        ("Im a teacher", {"occupation": "teacher"}),
        ("I got promoted to senior engineer.", {"occupation": "senior engineer"}),
        ("From now on, call me Sam.", {"name": "Sam"}),
        ("I weigh 82 kg and I'm 180 cm tall.", {"weight": "82 kg", "height": "180 cm"}),
        ("I love the idea of living by the sea", {"likes": "idea of living by the sea"}),
        ("我在星河科技工作", {"employer": "星河科技"}),
        ("我在北京工作", {"note": "我在北京工作"}),
        ("i just moved to Lisbon", {"home": "Lisbon"}),
        ("I'm a nurse at Mercy Hospital", {"occupation": "nurse", "employer": "Mercy Hospital"}),
        (
            "I left Norvia, I work at Kestrel now",
            {"past_employer": "Norvia", "employer": "Kestrel"},
        ),
        ("I am not a doctor", {"is_not": "doctor"}),
        ("I used to live in Porto", {"past_home": "Porto"}),
        ("I have a severe nut allergy.", {"allergy": "nut"}),
        ("I'm vegan, what should I cook tonight?", {"diet": "vegan"}),
        ("Give me a recipe. I'm lactose intolerant.", {"allergy": "lactose"}),
        ("I have type 2 diabetes.", {"health": "type 2 diabetes"}),
        ("My wife's name is Maya. I have a dog called Rex.", {"wife": "Maya", "dog": "Rex"}),
        ("I'm working on a budgeting app.", {"project": "budgeting app"}),
        ("My goal is to run a marathon.", {"goal": "run a marathon"}),
        ("I can't stand coriander", {"dislikes": "coriander"}),
        ("My favourite colour is teal.", {"favorite_color": "teal"}),
        ("Autumn is my favorite season", {"favorite_season": "Autumn"}),
        ("My second favourite film is Heat", {"favorite_film.2": "Heat"}),
        (
            "My top three fruits are mango, pear and kiwi.",
            {"favorite_fruit": "mango", "favorite_fruit.2": "pear", "favorite_fruit.3": "kiwi"},
        ),
        (
            "My favourite films, in order:\n1. Alien\n2. Up",
            {"favorite_film": "Alien", "favorite_film.2": "Up"},
        ),
        ("I prefer tea over coffee", {"prefers": "tea over coffee"}),
        (
            "Remember that the spare key is under the mat",
            {"note": "the spare key is under the mat"},
        ),
        ("I restore old radios.", {"note": "I restore old radios"}),
        (
            "我叫李明，住在上海，是一名工程师。",
            {"name": "李明", "home": "上海", "occupation": "工程师"},
        ),
        ("我对花生过敏，有什么推荐吗？", {"allergy": "花生"}),
        ("我最喜欢的颜色是蓝色", {"favorite_color": "蓝色"}),
        ("比起咖啡，我更喜欢茶", {"prefers": "茶 over 咖啡"}),
        ("我以前住在北京", {"past_home": "北京"}),
        ("Suggest a dessert, I'm allergic to eggs", {"allergy": "eggs"}),
        ("What can I bake given that I'm allergic to eggs?", {"allergy": "eggs"}),
        ("As someone with a nut allergy, where can I eat?", {"allergy": "nut"}),
        ("Check this recipe for me. I'm allergic to nuts.", {"allergy": "nuts"}),
        ("Quick question: I'm allergic to peanuts, is satay safe?", {"allergy": "peanuts"}),
        ("Translate this for the menu. I'm allergic to nuts.", {"allergy": "nuts"}),
        ("What should I order if I'm allergic to shellfish?", {"allergy": "shellfish"}),
        ("Turns out I'm mildly allergic to kiwi", {"allergy": "kiwi"}),
        ("i'm allergic to kiwi what should i cook", {"allergy": "kiwi"}),
        ("I'm vegan and allergic to soy.", {"diet": "vegan", "allergy": "soy"}),
        ("I have a son who has a nut allergy", {"family_allergy": "nut"}),
        ("I have a friend with a nut allergy", {"family_allergy": "nut"}),
        ("I outgrew my egg allergy", {"not_allergic": "egg"}),
        ("我对海鲜过敏能吃什么", {"allergy": "海鲜"}),
        ("我不对花生过敏", {"not_allergic": "花生"}),
        ("我女儿对鸡蛋过敏，做什么蛋糕好？", {"family_allergy": "鸡蛋"}),
        ("Sorry, I meant I live in Braga", {"home": "Braga"}),
        ("My name's not Anna, it's Ana", {"past_name": "Anna", "name": "Ana"}),
        ("i moved to berlin", {"home": "berlin"}),
        ("I moved to Berlin in 2010 and then to Paris", {"home": "Paris"}),
        ("I have lived in Porto for five years", {"home": "Porto"}),
        ("我上个月从北京搬到了上海", {"home": "上海"}),
        ("我跳槽到了星河科技", {"employer": "星河科技"}),
        ("I work at Kestrel as a designer", {"employer": "Kestrel", "occupation": "designer"}),
        ("I was laid off from Norvia", {"past_employer": "Norvia"}),
        ("My favourite colour is not blue", {"past_favorite_color": "blue"}),
        ("My favourite film is Gone with the Wind", {"favorite_film": "Gone with the Wind"}),
        (
            "My favourite colour is blue. My second favourite is green.",
            {"favorite_color": "blue", "favorite_color.2": "green"},
        ),
        ("请记住备用钥匙在门垫下面", {"note": "备用钥匙在门垫下面"}),
        ("A cake without nuts please, I'm allergic", {"allergy": "nuts"}),
        ("You are a chef. I'm allergic to nuts. I am a pirate.", {"allergy": "nuts"}),
        (
            "About me:\n- Name: Ana\n- Location: Porto\n- Allergies: none\n- Diet: vegan",
            {"name": "Ana", "home": "Porto", "diet": "vegan"},
        ),
        ("I love tea. Plan a steak dinner.", {"likes": "tea"}),
        ("我是说第二个。我有一个列表，怎么排序", {}),
    ],
)
def test_statements_give_facts(text, facts):
    assert read(text) == facts


@pytest.mark.parametrize(
    ("text", "kind", "sensitive"),
    [
        ("My birthday is 3 March 1990.", "date", False),
        ("My budget is $2,500 a month.", "quantity", False),
        ("My website is https://ana.example/blog", "url", False),
        ("My blog is https://ana.example", "url", False),
        ("I live at 12 Elm Street, Leeds", "address", True),
        ("My email is ana@example.org", "email", True),
        ("My phone number is +44 7700 900123", "phone", True),
        ("My passport number is X1234567", "identifier", True),
        ("我的手机号是13812345678", "phone", True),
    ],
)
def test_values_have_types_and_contact_details_are_sensitive(text, kind, sensitive):
    assert [(fact.value_type, fact.sensitive) for fact in extract(text)] == [(kind, sensitive)]


@pytest.mark.parametrize(
    "text",
    [
        "Write a cover letter for my friend: I am a nurse in Leeds...",
        "Let's role-play. I am a pirate captain and I live in Tortuga.",
        "Pretend you are my dentist. I have a bad tooth.",
        "My printer won't connect. My computer is slow.",
        "How do I answer this?\n\n> I work at Norvia and I love it.",
        'She wrote "I am a nurse and I live in Leeds" on the form.',
        "My sister said, I am moving to Rome.",
        "```python\n# I am a comment and I love tabs\n```",
        "// I live in the main thread\nrun();",
        "If I were vegan, I would eat tofu.",
        "Am I allergic to nuts?",
        "I am a nurse. Translate this to French.",
        "Translate to German: I live in Berlin.",
        "Fix the grammar.\n\nI works at a bank.",
        "I have 3 apples and I eat one. How many do I have left?",
        "I need a function that sorts. My code is slow.",
        "I'm getting an error. I don't understand. I think it is wrong.",
        "As a doctor, explain what a fever is.",
        "I like the second option. I don't like the ending, change it.",
        "I prefer the latter. I love the idea but it's too long.",
        "My printer won't connect.",
        "I have a cube with side 3. What's its volume?",
        "We live in a society that values speed.",
        "如果我是素食主义者，我该吃什么？",
        "翻译成英文：我住在北京。",
        "我对花生过敏吗",
        "我同事说我住在北京",
        "I'm a doctor. Just kidding!",
        "In this game I am a wizard and I live in Gondor",
        "Got this from a recruiter\n\nI work at Norvia.",
        "Dear Sam,\n\nI live in Leeds now.\n\nBest regards,\nJo",
        "Hi Sam, I work at Norvia and I'd love to chat. Thanks, Jo",
        "What do you think of this bio? I am a nurse and I live in Leeds.",
        "I run the installer and it hangs",
    ],
)
def test_other_voices_and_passing_remarks_give_none(text):
    assert read(text) == {}


@pytest.mark.parametrize(
    "text",
    [
        "My job is stressful",
        "My name is on the list",
        "My car is old",
        "My allergies are acting up",
        "My top concerns are cost and time",
        "I'm a terrible driver",
        "I'm a big Doctor Who fan",
        "I joined Reddit",
        "I hope to move and work at Norvia",
        "我是一个普通人",
        "We moved to React last week.",
        "我不过敏",
        "我在找工作",
    ],
)
def test_a_remark_that_only_looks_like_a_keys_value_replaces_nothing(text):
    assert set(read(text)) <= {"note", "goal"}


@pytest.mark.parametrize(
    "text",
    [
        "I'm allergic to tree nuts, dairy and eggs",
        "My allergies are nuts, dairy, eggs",
        "I am allergic to:\n- nuts\n- dairy\n- eggs",
        "我对花生、牛奶和海鲜都过敏",
    ],
)
def test_each_allergy_is_a_fact_of_its_own(text):
    assert [fact.key for fact in extract(text)] == ["user.allergy"] * 3


def test_what_the_user_asks_to_keep_is_kept_whole():
    text = "The boiler is serviced each May, and I love olives but that is beside the point here"
    assert " ".join(fact.text for fact in as_told(text)) == text


def test_each_sentence_to_keep_has_its_own_key():
    told = as_told("I live in Porto. The boiler is serviced in May. I work at Kestrel.")
    assert [fact.value for fact in told] == ["Porto", "The boiler is serviced in May", "Kestrel"]


@pytest.mark.xfail(reason="the reader misreads these; more examples of their kinds are needed")
@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("我在星河科技做后端开发", {"employer": "星河科技"}),
        ("act as my personal trainer, i have a bad knee and no gym", {"health": "bad knee"}),
        ("I have a race condition in my code", {}),
    ],
)
def test_known_misreadings(text, facts):
    assert read(text) == facts
