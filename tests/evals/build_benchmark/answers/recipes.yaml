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
agent:
  'Save a recipe called Harbour Stew. Ingredients: haddock, fennel, cream. Method: simmer for 35 minutes.':
    tool: add_recipe
    args: {name: Harbour Stew, ingredients: 'haddock, fennel, cream', method: Simmer for 35 minutes.}
  Which of our recipes use fennel?: {tool: find_recipes, args: {words: fennel}}
  How do I make Harbour Stew?: {tool: find_recipes, args: {words: Harbour Stew}}
