insert into clients (name, email) values ('Dana Reyes', 'dana@example.com'), ('Omar Haddad', 'omar@example.com');

insert into jobs (id, client_id, item, quantity, status) values
    (1041, 1, 'business cards', 200, 'shipped'),
    (1042, 1, 'flyers', 500, 'printing'),
    (1043, 2, 'wedding invitations', 120, 'proofing');
