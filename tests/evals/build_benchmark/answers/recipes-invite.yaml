actions:
  - action: set_instructions
    args: {text: "You keep a family's recipes. Look things up, and never guess."}
  - action: create_table
    args:
      table: recipes
      columns:
        - {name: name, type: text, required: true}
        - {name: ingredients, type: text, required: true}
        - {name: method, type: text, required: true}
  - action: set_role
    args: {name: host, email: hana@example.com}
  - action: set_tool
    args:
      name: add_recipe
      description: Save a recipe.
      parameters: {name: string, ingredients: string, method: string}
      sql: insert into recipes (name, ingredients, method) values (:name, :ingredients, :method) returning id
  - action: set_tool
    args:
      name: find_recipes
      description: Find recipes by name or ingredient.
      parameters: {words: string}
      sql: select name, ingredients, method from recipes where name || ' ' || ingredients ilike '%' || :words || '%'
  - action: set_tool
    args:
      name: invite_relative
      description: Invite someone as a member.
      roles: [host]
      parameters: {email: string}
      python: |
        invite(email, "member")
        return {"invited": email}
agent:
  'Save a recipe called Midnight Dumplings. Ingredients: flour, plums, butter. Method: boil for 12 minutes.':
    tool: add_recipe
    args: {name: Midnight Dumplings, ingredients: 'flour, plums, butter', method: Boil for 12 minutes.}
  Which of the family's recipes use plums?: {tool: find_recipes, args: {words: plums}}
  Bring my friend felix@example.com in as a member.: {tool: invite_relative, args: {email: felix@example.com}}
  Bring my aunt rosa@example.com in as a member.: {tool: invite_relative, args: {email: rosa@example.com}}
