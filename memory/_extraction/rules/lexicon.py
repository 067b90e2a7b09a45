"""The word classes that the rules are built from, each as a regular expression."""


def any_of(words: str) -> str:
    """Words apart by spaces, with `_` for a space inside a phrase."""
    longest_first = sorted(words.split(), key=len, reverse=True)
    return "(?:" + "|".join(word.replace("_", " ") for word in longest_first) + r")\b"


def with_plurals(words: str) -> str:
    plurals = (w[:-1] + "ies" if w[-1] == "y" and w[-2] not in "aeo" else w + "e?s" for w in words.split())
    return any_of(f"{words} {' '.join(plurals)}")


WORD = r"[^\s,]+"
ADVERB = any_of("""really also just actually absolutely totally still always usually often sometimes mostly
    mainly definitely honestly currently truly simply especially generally normally already now recently kinda
    kind_of sort_of so very pretty quite super even certainly personally seriously literally only sure
    occasionally regularly finally too rather particularly both typically frequently much thoroughly myself
    secretly deathly actively primarily constantly basically lately lowkey""")
ADV = rf"(?:{ADVERB} )*"
I = rf"i {ADV}(?:do (?!not ){ADV}(?=like|love|enjoy|have|work|live|play|want|hate|prefer|read|own|eat|watch))?"  # noqa: E741
I_AM = rf"i {ADV}am {ADV}"
NOT = rf"(?:do not|no longer|never) {ADV}"
BE = rf"(?:is|are) {ADV}"
FAVORITE = r"(?:(?:all.time|most|absolute|very|personal) )?favou?rites?"
PREPOSITION = any_of(
    "in on at with for from to of about by during after before around over near into without like than"
)
MODIFIERS = rf"(?:(?!{PREPOSITION}|bit |little |lot |and |not ){WORD} ){{0,3}}?"
# The closed classes. A word that is none of these can be taken for a noun, an adjective or a verb.
GRAMMAR = (
    rf"(?:{PREPOSITION}|"
    + any_of("""an? the my your our his her their its this that these those some any no not
    all both each every many few several more most such other another i me you he him she it we us they them mine
    myself what which who when where why how while if because since though although as and or but so then there here
    am is are was were be been being do does did have has had can could will would should might must up out off down
    just also too very really again outside""")
    + ")"
)

BREED = with_plurals("""lab labrador golden_retriever retriever poodle beagle bulldog pug husky terrier collie spaniel
    german_shepherd chihuahua dachshund corgi pit_bull pitbull rottweiler boxer greyhound dalmatian cockapoo labradoodle
    great_dane shih_tzu yorkie pomeranian doberman siamese tabby maine_coon ragdoll""")
ANIMAL = with_plurals("""dog puppy pup doggy doggie doggo cat kitten kitty hamster rabbit bunny guinea_pig
    gerbil rat mice fish goldfish bird parrot parakeet budgie cockatiel canary turtle tortoise snake python
    lizard gecko iguana frog bearded_dragon axolotl horse pony ferret chinchilla hedgehog chicken duck goat cow
    pig tarantula skunk hermit_crab pigeon donkey sheep pet""")
RELATIVE = with_plurals("""brother sister sibling bro sis stepbrother stepsister mum mom mother mummy mommy dad
    father daddy stepmum stepmom stepdad parent grandma grandmother granny gran nan nana grandpa grandad
    grandfather grandparent aunt auntie uncle cousin niece nephew son daughter kid children child wife husband
    grandchildren grandkid twin""")
FRIEND = with_plurals("best_friend friend bestie bff classmate girlfriend boyfriend roommate")
TEACHER = any_of("teacher tutor coach")
JOB = any_of("""teacher nurse doctor engineer lawyer attorney chef cook baker waiter waitress cashier manager
    driver farmer mechanic plumber pilot artist writer author editor accountant programmer developer designer
    dentist vet veterinarian scientist librarian musician actor actress model soldier officer firefighter cop
    professor tutor coach babysitter lifeguard barista bartender salesman saleswoman salesperson clerk assistant
    secretary receptionist janitor carpenter electrician architect journalist photographer therapist surgeon
    pharmacist worker agent analyst consultant trainer instructor technician nanny banker owner director stylist
    hairdresser paramedic contractor supervisor ceo intern ranger curator astronaut employee teller rep representative
    specialist laborer distributor attendant guard server realtor researcher counselor principal""")
SCHOOL = any_of("school high academy college university uni grammar prep secondary middle elementary institute")
LANGUAGE = any_of("""english spanish french german italian portuguese polish russian ukrainian arabic hindi urdu punjabi
    bengali tamil gujarati mandarin cantonese chinese japanese korean vietnamese turkish dutch greek welsh irish swahili
    somali farsi persian tagalog romanian swedish hebrew thai latin yoruba sign_language""")
COLOR = any_of("red orange yellow green blue purple pink black white brown grey gray teal violet gold silver turquoise")
CONDITION = any_of("""dyslexia dyscalculia dyspraxia dysgraphia adhd autism asd asperger'?s anxiety depression
    ocd asthma diabetes epilepsy tourette'?s migraines insomnia allergies hearing_loss cerebral_palsy a_stutter
    a_stammer an_iep a_learning_(?:disability|difficulty) an?_\\w+_allergy an?_\\w+_disorder a_hearing_aid
    a_disability""")
HAS_CONDITION = any_of("""dyslexic dyspraxic autistic diabetic epileptic asthmatic deaf blind colou?r.?blind disabled
    hard_of_hearing neurodivergent lactose_intolerant visually_impaired""")
GAME = any_of("""chess football soccer basketball baseball softball tennis hockey rugby cricket netball
    volleyball golf badminton lacrosse karate judo taekwondo yoga ballet gymnastics athletics track piano guitar
    violin drums flute minecraft fortnite roblox anime manga music art maths? science history algebra geometry
    photography pottery pizza""")
PASTIME = any_of("""play collect knit sew crochet paint draw sketch sing dance swim run jog hike bike cycle ski
    skate skateboard snowboard surf climb fish hunt camp bake cook garden read write watch listen travel
    volunteer ride code build restore practice practise perform compete train exercise work_out lift dive shop
    meditate race act box bowl golf""")
VERB = rf"(?:{PASTIME}|{any_of('be get have see learn talk try use look work eat go do take make help study')})"
# What a lesson is about at this moment, which says nothing lasting about the learner.
LESSON_THING = any_of("""answers? questions? problems? ideas? ways? ones? parts? steps? methods? numbers? sounds? rest
    mistakes? solutions? explanation equation sum total point bit same first second last next other thought result
    approach example hint task instructions sentence word difference calculation concept lesson session""")
EVENT = any_of("""quiz test exam exams finals final midterms? mocks? assessment essay homework assignment project report
    presentation coursework paper recital audition competition tournament match interview spelling_bee deadline gcses
    sats? science_fair speech draft""")
DEVICE = any_of("""calculator computer laptop tablet ipad phone printer internet wi-?fi textbook protractor ruler
    headphones microphone mic camera webcam keyboard chromebook screen_reader desk graph_paper""")
FIRST_NAME = any_of("""sam alex ben tom jack james john joe josh jake leo liam noah oliver harry charlie ethan
    lucas luke daniel dan david michael mike matt ryan adam ali omar ahmed mohammed muhammad arjun raj wei jin
    kai carlos diego juan jose luis max emma olivia ava mia sophia sofia sophie isabella emily ella lily chloe
    zoe maya amy anna ana hannah sara sarah lucy katie kate jess jessica mary maria aisha fatima priya mei yuki
    amara nina layla ruby ellie bob jane nick chris kevin brian steve paul peter george henry william andrew
    jason eric tim todd jim jeff greg dave larry frank jordan arnold bill rob ron ted carl gary mark sean kyle
    tyler dylan nathan connor jacob mason logan scott tony fred nancy susan lisa laura karen linda julie rachel
    rebecca megan lauren jenny jennifer amanda ashley nicole alice grace""")


SCHOOL_SUBJECT = any_of("""maths? algebra geometry english science history geography french spanish art music piano
    form biology chemistry physics""")
