ALTER TYPE "public"."status" ADD VALUE 'lost';--> statement-breakpoint
ALTER TABLE "jobs" ALTER COLUMN "status" SET DEFAULT 'lost';--> statement-breakpoint
ALTER TABLE "jobs" ADD COLUMN "note" text;