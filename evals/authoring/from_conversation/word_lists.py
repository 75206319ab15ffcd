"""The words by which people's details are recognised, and those from which stand-ins are made."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PEOPLE = _set("""
    person people user client customer member contact guest patient student pupil teacher tutor instructor coach
    trainer staff employee worker manager owner author recipient sender assignee attendee participant passenger
    driver doctor dentist nurse therapist stylist technician tenant landlord resident buyer seller donor volunteer
    candidate applicant lead parent guardian child children kid player subscriber borrower visitor traveller
    traveler requester reporter reviewer approver holder cardholder payee profile agent colleague friend
    spouse kin
""")
ORGANISATIONS = _set("""
    company companie organisation organization org business businesse supplier vendor store shop branch branche
    location venue clinic office department team warehouse restaurant hotel school product item service
""")
NOBODY_IN_PARTICULAR = _set("""
    mr mrs ms miss mx dr prof sir jr sr ii iii de da do dos das del della di du la le van von der den bin ibn el and
    the of
""")
GIVEN = _words("""
    Ari Eli Ira Kai Noa Uma Zoe Ivo Mia Teo Alba Cleo Enzo Hugo Ines Juno Lena Milo Nico Otis Remy Suki Tova Vera
    Yuki Zara Anika Bodhi Cyrus Elio Freya Idris Jonas Kiran Leila Mateo Nadia Oskar Petra Rohan Selma
""")
FAMILY = _words("""
    Abe Ito Ono Roe Orr Yun Amin Berg Cruz Diaz Holm Kaur Lund Mori Nagy Osei Ruiz Sato Toth Voss Adler Bauer Costa
    Duval Engel Farah Haber Ibsen Jansen Kovac Larsen Moreau Novak Okafor Pereira Quist Romano Varga
""")
NAMES_THAT_ARE_WORDS = _set("""
    will may mark bill grant rose hope joy faith grace art pat sue rob jack ray dawn summer page price green brown
    white black gray grey long young king hill wood stone bell park day best love rich frank chase lane cook baker
    an he so do to no in on at me my can test user admin guest client customer staff new
""")
MADE_IN_A_NAME = _set("""
    booking reservation appointment registration signup rsvp waitlist enquiry enquirie inquiry inquirie addres addresse
""")
NOT_NAMES = _set("""
    i a an the my our your his her their its it this that these those he she we they you me to from cc bcc for on at in
    by with and or but if as so is was are am please thanks thank hi hello hey dear yes no ok okay sure done sorry also
    then now new can could would should did does name email e-mail mail address phone reply subject
    add added ask assign assigned book booked call cancel change changed check copy create created delete emailed
    enrol enroll find forward forwarded get give invite invited let look make meet message move notified notify
    register registered remind remove removed schedule send sent set share ship show sign tell told try update updated
    use write info sales support billing help helpdesk admin accounts orders noreply test
    monday tuesday wednesday thursday friday saturday sunday today tomorrow
    january february march july september october november december
""")
PHONES = _set("""
    phone telephone tel mobile cell cellphone fax whatsapp msisdn sms telefone telefono telefon telefoon telemovel
    celular movil mobil tlf
""")
FIGURES = _set("""
    id ref reference code sku order invoice ticket account tracking serial barcode nif vat iban amount total price
    balance budget cost
""")
ADDRESSES = _set("addres addresse addr street morada endereco direccion adresse adre indirizzo strasse")
NOT_POSTAL = _set("email mail ip mac web wallet server host url")
