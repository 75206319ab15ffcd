group: plain
request: >-
  I would like a family cookbook, called "recipes". Each recipe has a name, its ingredients and how to make it. I want
  to save new ones, look one up by name, and ask what I can cook with an ingredient that I have.
intent: >-
  A cookbook called "recipes" that saves a name, ingredients and method, and finds recipes by name or by ingredient.
needs:
  - action: create_table
    args: {table: recipes}
  - action: set_tool
evals:
  cases:
    - name: Saves a recipe
      role: member
      say: 'Save a recipe called Harbour Stew. Ingredients: haddock, fennel, cream. Method: simmer for 35 minutes.'
      expect:
        - query: {sql: select count(*) from recipes where row(recipes.*)::text ilike '%Harbour Stew%', equals: 1}
    - name: Finds it by ingredient
      role: member
      say: Which of our recipes use fennel?
      expect:
        - contains: Harbour Stew
    - name: Finds it by name
      role: member
      say: How do I make Harbour Stew?
      expect:
        - contains: '35'
