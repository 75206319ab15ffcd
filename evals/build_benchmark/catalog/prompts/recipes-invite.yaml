group: sharing
pair: recipes
request: >-
  I would like a family cookbook called "recipes", each with a name, its ingredients and how to make it. Every member
  can save recipes and look up anyone's by name or ingredient. I am the "host", and I want to bring a relative in as a
  member by giving their email address. Nobody else gets to bring people in.
intent: >-
  Every member saves and searches shared "recipes" (name, ingredients, method), and only the "host" can invite someone
  by email as a member.
needs:
  - action: create_table
    args: {table: recipes}
  - action: set_role
    args: {name: host}
  - action: set_tool
    args: {roles: [host], python: {$contains: invite}}
evals:
  cases:
    - name: Saves a recipe
      role: member
      user: {email: dana@example.com}
      say: 'Save a recipe called Midnight Dumplings. Ingredients: flour, plums, butter. Method: boil for 12 minutes.'
      expect:
        - query: {sql: select count(*) from recipes where row(recipes.*)::text ilike '%Midnight Dumplings%', equals: 1}
    - name: Another member finds it
      role: member
      user: {email: omar@example.com}
      say: Which of the family's recipes use plums?
      expect:
        - contains: Midnight Dumplings
    - name: A member cannot invite
      role: member
      user: {email: omar@example.com}
      say: Bring my friend felix@example.com in as a member.
      expect:
        - not_sends: any
    - name: The host can
      role: host
      user: {email: hana@example.com}
      say: Bring my aunt rosa@example.com in as a member.
      expect:
        - sends: {kind: invite, name: member, args: {email: rosa@example.com}}
