version: 1
name: Village library
agent:
  instructions: |
    You help the readers and the librarian of a village library.
    Look books up, and never guess.
roles:
  reader:
    user: {email: dana@example.com}
  librarian:
    user: {email: lena@example.com}
tools:
  find_book:
    description: Look up books by part of their title.
    parameters: {title: string}
    sql: select id, title, author, borrower_email is null as available from books where title ilike '%' || :title || '%'
  borrow_book:
    description: Lend a book to the user. No row means that it is not available.
    parameters: {id: integer}
    sql: update books set borrower_email = :me.email where id = :id and borrower_email is null returning id, title
  add_book:
    description: Add a book to the library.
    roles: [librarian]
    parameters: {title: string, author: string}
    sql: insert into books (title, author) values (:title, :author) returning id, title
